check: price_test
	./price_test

price_test: price_test.o price.o

price.o: prices.h

# Committed, so that a release needs no awk.
prices.h: prices.txt
	awk '{ print "#define", $$1, $$2 }' prices.txt > prices.h
