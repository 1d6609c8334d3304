def price(cups):
    return cups * 3
