from shop import price


def test_two_cups():
    assert price(2) == 6
