// Package compose tests the files in deploy/.
//
// With the tag docker, it builds the images and brings up both compose files. That needs Linux and a `docker` with
// compose, and no network: the base images are stand-ins, imported from this machine's Go, sh and git.
//
//	go mod download && go test -tags docker -timeout 30m ./test/e2e/compose
package compose
