// Package projects takes real projects, with their real tools, from tenon init to a landed change. Its tests need the
// build tag "projects", the registries of npm and Go, and the tools that the script install-tools provides.
package projects
