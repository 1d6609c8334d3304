const isNumber = require('is-number')

exports.price = cups => (isNumber(cups) ? cups * 3 : 0)
