package toolchain

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"path/filepath"
	"strings"
)

// prepareJava lends what Maven and Gradle have downloaded. Their settings, which hold passwords, stay behind.
func (p *preparation) prepareJava() {
	if p.vars["JAVA_HOME"] == "" && !p.user.hasAny("java") {
		return
	}
	// Java asks the system for the home and temp folders, whatever HOME and TMPDIR say.
	// The variable that reaches every Java program makes each print a line, so it is the second choice.
	in := p.run.Inside
	if in.Temp == "/tmp" {
		p.vars["MAVEN_OPTS"] = "-Duser.home=" + in.Home
	} else {
		p.vars["JAVA_TOOL_OPTIONS"] = fmt.Sprintf(`-Duser.home="%s" -Djava.io.tmpdir="%s"`, in.Home, in.Temp)
	}
	p.prepareMaven()
	p.prepareGradle()
}

type mavenSettings struct {
	XMLName    xml.Name `xml:"settings"`
	Repository string   `xml:"localRepository"`
	Offline    bool     `xml:"offline"`
}

func (p *preparation) prepareMaven() {
	home := p.user.locate(folder{standard: ".m2"})
	p.lend(".m2", cmp.Or(p.user.env["MAVEN_USER_HOME"], home), "wrapper/dists", "*/*")

	var settings mavenSettings
	_ = xml.Unmarshal([]byte(readText(filepath.Join(home, "settings.xml"))), &settings) // Maven is more lenient
	named := strings.NewReplacer("${user.home}", p.user.home, "${env.HOME}", p.user.home).Replace(strings.TrimSpace(settings.Repository))
	repository := cmp.Or(named, filepath.Join(home, "repository"))
	if !filepath.IsAbs(repository) || !exists(repository) || within(home, repository) || !p.add(repository) {
		return
	}
	// From version 3.9, Maven reads MAVEN_ARGS, and can write to one repository while it reads another.
	if own := filepath.Join(p.run.Inside.Home, ".m2/repository"); !strings.ContainsAny(own+repository, " \t\n,") {
		p.vars["MAVEN_ARGS"] = "-Dmaven.repo.local=" + own + " -Dmaven.repo.local.tail=" + repository
	}
	if p.run.Remote {
		return
	}
	text, err := xml.Marshal(mavenSettings{Repository: repository, Offline: true})
	p.check(err)
	p.write(".m2/settings.xml", string(text))
	// Maven notes which server each file came from, and passes it over if the settings lack that server.
	p.vars["MAVEN_OPTS"] = strings.TrimSpace(p.vars["MAVEN_OPTS"] + " -Daether.enhancedLocalRepository.trackingFilename=_none.repositories")
}

func (p *preparation) prepareGradle() {
	home := p.user.locate(folder{"GRADLE_USER_HOME", ".gradle"})
	if !filepath.IsAbs(home) || !exists(home) {
		return
	}
	if p.addParts(home, "caches/modules-2") {
		p.vars["GRADLE_RO_DEP_CACHE"] = filepath.Join(home, "caches")
	}
	p.lend(".gradle", home, "wrapper/dists", "*/*/*")
	p.lend(".gradle", home, "jdks", "*")
	if !p.run.Remote {
		p.write(".gradle/init.d/offline.gradle", "gradle.startParameter.offline = true\n")
	}
	p.write(".gradle/gradle.properties", "org.gradle.daemon=false\n")
	p.vars["GRADLE_USER_HOME"] = filepath.Dir(p.link(".gradle/caches", p.run.Inside.Cache))
}
