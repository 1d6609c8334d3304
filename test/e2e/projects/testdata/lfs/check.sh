set -e
. ./vendor/sums/sums.sh
. ./price.sh
test "$(price 2)" = 6
test "$(wc -c < menu.bin)" = 300000
