package agents

import (
	"cmp"
	"path"
	"slices"

	"github.com/tenon-runtime/tenon/shared/protocol"
)

// chooseOther reads the variables of the vendors' SDKs and CLIs, since the command may be a wrapper around any of them.
func chooseOther(c *Choices, _ words, u User) error {
	c.chooseAnthropic(u)
	c.chooseGoogle("")
	for _, api := range []protocol.API{protocol.APIOpenAI, protocol.APIResponses} {
		c.route(api).header("OpenAI-Organization", cmp.Or(c.getenv("OPENAI_ORG_ID"), c.getenv("OPENAI_ORGANIZATION")))
		c.route(api).header("OpenAI-Project", cmp.Or(c.getenv("OPENAI_PROJECT_ID"), c.getenv("OPENAI_PROJECT")))
	}
	return nil
}

func prepareOther(s Setup, l *launch) {
	l.env["ANTHROPIC_BASE_URL"], l.env["ANTHROPIC_API_KEY"] = s.URL, s.Token
	l.env["OPENAI_BASE_URL"], l.env["OPENAI_API_BASE"], l.env["OPENAI_API_KEY"] = s.URL+"/v1", s.URL+"/v1", s.Token
	// A command that was granted a key of its own for this API keeps it.
	if slices.Contains(s.APIs, protocol.APIGemini) && !slices.Contains(s.Choices.granted, "GEMINI_API_KEY") {
		l.env["GOOGLE_GEMINI_BASE_URL"], l.env["GEMINI_API_KEY"] = s.URL, s.Token
	}
}

func chooseAider(c *Choices, argv words, u User) error {
	c.pass("AIDER_MODEL", "AIDER_WEAK_MODEL", "AIDER_EDITOR_MODEL", "AIDER_REASONING_EFFORT", "AIDER_THINKING_TOKENS")
	return chooseOther(c, argv, u)
}

// prepareAider sets options by variable, which aider's own flags overrule.
func prepareAider(s Setup, l *launch) {
	prepareOther(s, l)
	l.env["ANTHROPIC_API_BASE"] = s.URL
	if l.env["GEMINI_API_KEY"] != "" {
		l.env["GEMINI_API_BASE"] = s.URL + "/v1beta"
	}
	// aider picks its default model by the keys that it finds.
	if !slices.Contains(s.APIs, protocol.APIAnthropic) {
		delete(l.env, "ANTHROPIC_API_KEY")
	}
	for _, off := range []string{"AUTO_COMMITS", "DIRTY_COMMITS", "GITIGNORE", "CHECK_UPDATE", "SHOW_RELEASE_NOTES",
		"SHOW_MODEL_WARNINGS", "ANALYTICS", "PRETTY", "FANCY_INPUT", "DETECT_URLS"} {
		l.env["AIDER_"+off] = "false"
	}
	l.env["AIDER_YES_ALWAYS"] = "true"
	l.env["AIDER_MAP_TOKENS"] = "0" // the map's cache can only be kept in the repository
	l.env["AIDER_INPUT_HISTORY_FILE"] = path.Join(s.Home, ".aider.input.history")
	l.env["AIDER_CHAT_HISTORY_FILE"] = path.Join(s.Home, ".aider.chat.history.md")
	l.env["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
	if s.Model.ID != "" {
		provider := map[protocol.API]string{
			protocol.APIOpenAI: "openai/", protocol.APIResponses: "openai/responses/", protocol.APIAnthropic: "anthropic/",
			protocol.APIGemini: "gemini/",
		}
		l.env["AIDER_MODEL"] = provider[s.Model.API] + s.Model.ID
	}
	if s.Objective != "" {
		l.add(1, []string{"--message=" + s.Objective}, "--message", "--msg", "-m", "--message-file", "-f")
	}
	if len(s.Feedback) > 0 {
		l.argv = slices.Insert(l.argv, 1, "--read="+path.Join(s.Home, feedbackFile))
	}
}
