int price(int cups);

int main(void) { return price(2) != 6; }
