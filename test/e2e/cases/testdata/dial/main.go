// Command dial exits 0 if it can connect to a TCP address. Without one, it connects to a server of its own.
package main

import (
	"log"
	"net"
	"os"
	"time"
)

func main() {
	own, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	address := append(os.Args, own.Addr().String())[1]
	if _, err := net.DialTimeout("tcp", address, 10*time.Second); err != nil {
		log.Fatal(err)
	}
}
