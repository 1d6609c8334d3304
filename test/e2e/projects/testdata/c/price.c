#include "prices.h"

int price(int cups) { return cups * TEA; }
