import unittest

from shop import price


class Price(unittest.TestCase):
    def test_two_cups(self):
        self.assertEqual(price(2), 6)
