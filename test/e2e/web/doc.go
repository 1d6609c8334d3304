// Package web tests the review page against a real stack: its guards over plain HTTP, and with the build tag
// browser, its use in headless Chromium.
package web
