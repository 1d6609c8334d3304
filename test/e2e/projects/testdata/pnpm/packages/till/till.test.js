const assert = require('node:assert')
const test = require('node:test')

test('two cups', () => assert.equal(require('prices').price(2), 6))
test('brewing', () => assert.equal(require('ms')('3m'), 180000))
