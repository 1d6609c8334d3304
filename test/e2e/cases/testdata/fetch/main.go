// Command fetch asks the proxy in $HTTP_PROXY for each host, and exits 0 if all answered.
package main

import (
	"log"
	"net/http"
	"net/url"
	"os"
)

func main() {
	proxy, err := url.Parse(os.Getenv("HTTP_PROXY"))
	if err != nil || proxy.Host == "" {
		log.Fatal("there is no proxy")
	}
	client, exit := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy)}}, 0
	for _, host := range os.Args[1:] {
		if answer, err := client.Get("http://" + host); err != nil || answer.Body.Close() != nil || answer.StatusCode != http.StatusOK {
			exit = 1
		}
	}
	os.Exit(exit)
}
