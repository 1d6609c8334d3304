// Command wget stands in for the one in the official NATS image, as far as a health check uses it.
package main

import (
	"net/http"
	"os"
)

func main() {
	if response, err := http.Get(os.Args[len(os.Args)-1]); err != nil || response.StatusCode != http.StatusOK {
		os.Exit(1)
	}
}
