package starter

import (
	"cmp"
	"io/fs"
	"path"
	"strings"

	"github.com/tenon-runtime/tenon/cmd/tenon/internal/display"
	"github.com/tenon-runtime/tenon/shared/rules/lazy"
)

func golang(r repo) Plan {
	p := Plan{
		Kinds:           []string{"Go"},
		ProtectExisting: []string{"**/*_test.go", "**/testdata/**"},
		// A new go.mod takes its folder's tests out of the run.
		Protect: []string{"**/go.mod", "**/go.work"},
		Deps:    r.ignoredOf("vendor", "go.work", "go.work.sum"),
	}
	switch {
	case r.has("go.work"):
		p.Checks = []string{"go test " + goWorkspace(r)}
	case r.has("go.mod"):
		p.Checks = []string{"go test ./..."}
	default:
		return Plan{}
	}
	return p
}

// notAUse is a comment or a replacement in go.work.
var notAUse = lazy.Regexp(`//.*|.*=>.*`)

// goWorkspace names the packages of each module in go.work. The pattern ./... stops at the edge of a module, and the
// pattern work needs Go 1.25.
func goWorkspace(r repo) string {
	var patterns []string
	for word := range strings.FieldsSeq(notAUse().ReplaceAllString(r.text("go.work"), "")) {
		if module := path.Join(strings.Trim(word, `"`), "go.mod"); r.has(module) {
			patterns = append(patterns, "./"+path.Join(path.Dir(module), "..."))
		}
	}
	return cmp.Or(display.Command(patterns...), "work")
}

var cargoWorkspace = lazy.Regexp(`(?m)^\s*(\[\s*workspace\s*[].]|workspace\s*\.)`)

func rust(r repo) Plan {
	if !r.has("Cargo.toml") {
		return Plan{}
	}
	command := "cargo test --offline"
	if cargoWorkspace().MatchString(r.text("Cargo.toml")) {
		// Where the root is a package too, cargo would test that one alone.
		command += " --workspace"
	}
	return Plan{
		Kinds:           []string{"Rust"},
		Checks:          []string{command},
		ProtectExisting: append([]string{"**/tests/**"}, r.used("**/tests.rs", "**/*_test.rs", "**/*_tests.rs")...),
		Protect:         []string{"**/Cargo.toml", "**/.cargo/**", "**/rust-toolchain*"},
		Deps:            r.ignoredOf("Cargo.lock", "vendor"),
	}
}

func maven(r repo) Plan {
	if !r.has("pom.xml") {
		return Plan{}
	}
	return Plan{
		Kinds:           []string{"Maven"},
		Checks:          []string{r.wrapperOr("mvnw", "mvn") + " --offline --batch-mode test"},
		ProtectExisting: []string{"**/src/test/**"},
		Protect:         append([]string{"**/pom.xml", "**/.mvn/**", "**/junit-platform.properties"}, r.used("mvnw")...),
		Deps:            r.ignoredOf(".mvn/wrapper/maven-wrapper.jar"),
	}
}

func gradle(r repo) Plan {
	if !r.has("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts") {
		return Plan{}
	}
	// The ? leaves out the folder .gradle, which every build writes to.
	protect := []string{"**/?*.gradle", "**/*.gradle.kts", "**/gradle.properties", "**/buildSrc/**", "**/junit-platform.properties"}
	return Plan{
		Kinds:           []string{"Gradle"},
		Checks:          []string{r.wrapperOr("gradlew", "gradle") + " --offline --no-daemon test"},
		ProtectExisting: append([]string{"**/src/test/**"}, r.used("**/src/*Test/**")...),
		Protect:         append(protect, r.used("gradlew", "gradle")...),
		Deps:            r.ignoredOf("gradle/wrapper/gradle-wrapper.jar"),
	}
}

// wrapperOr returns the command that starts the project's wrapper script, or else the installed program.
func (r repo) wrapperOr(wrapper, program string) string {
	info, err := fs.Stat(r.fsys, wrapper)
	switch {
	case err != nil || info.IsDir():
		return program
	case info.Mode()&0o100 == 0: // as a commit from Windows leaves it
		return "sh " + wrapper
	default:
		return "./" + wrapper
	}
}
