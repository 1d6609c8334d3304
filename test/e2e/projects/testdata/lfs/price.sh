price() { product "$1" 3; }
