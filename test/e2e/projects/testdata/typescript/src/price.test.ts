import { price } from './price.js'

test('two cups', () => expect(price(2)).toBe(6))
