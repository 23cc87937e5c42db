package notify

import (
	"bytes"
	"encoding/json"
	"strings"
)

// slackSafe keeps text from being read as a mention or a link, which Slack writes in angle brackets.
func slackSafe(s string) string {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(s)
}

func (m Message) forSlack() ([]byte, error) {
	type plainText struct {
		Type  string `json:"type"`
		Text  string `json:"text"`
		Emoji bool   `json:"emoji"`
	}
	type section struct {
		Type string    `json:"type"`
		Text plainText `json:"text"`
	}
	var body struct {
		Text   string    `json:"text"`
		Markup bool      `json:"mrkdwn"`
		Unfurl bool      `json:"unfurl_links"`
		Blocks []section `json:"blocks"`
	}
	body.Text = slackSafe(m.Title())
	for _, paragraph := range append([]string{m.Title()}, m.paragraphs(findingsShown)...) {
		body.Blocks = append(body.Blocks, section{"section", plainText{Type: "plain_text", Text: slackSafe(paragraph)}})
	}
	return json.Marshal(body)
}

// forTeams puts all text in runs, since a TextBlock would render it as Markdown.
func (m Message) forTeams() ([]byte, error) {
	type run struct {
		Type   string `json:"type"`
		Text   string `json:"text"`
		Weight string `json:"weight,omitempty"`
	}
	type block struct {
		Type    string `json:"type"`
		Spacing string `json:"spacing,omitempty"`
		Inlines []run  `json:"inlines"`
	}
	type card struct {
		Type    string  `json:"type"`
		Version string  `json:"version"`
		Body    []block `json:"body"`
	}
	type attachment struct {
		ContentType string `json:"contentType"`
		Content     card   `json:"content"`
	}
	blocks := []block{{Type: "RichTextBlock", Inlines: []run{{"TextRun", m.Title(), "Bolder"}}}}
	for _, paragraph := range m.paragraphs(findingsShown) {
		spacing := "Medium"
		for line := range strings.SplitSeq(teamsSafe(paragraph), "\n") {
			blocks = append(blocks, block{"RichTextBlock", spacing, []run{{Type: "TextRun", Text: line}}})
			spacing = "None"
		}
	}
	// Escaped for HTML, a card full of ampersands would pass the 28 KB that Teams takes.
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(struct {
		Type        string       `json:"type"`
		Attachments []attachment `json:"attachments"`
	}{"message", []attachment{{"application/vnd.microsoft.card.adaptive", card{"AdaptiveCard", "1.4", blocks}}}})
	return body.Bytes(), err
}

// teamsSafe parts what would make a link or a mention, in case a client renders a run after all.
func teamsSafe(s string) string {
	return strings.NewReplacer("](", "] (", "<", "‹", ">", "›").Replace(s)
}

// ForAmazonQ is the message in the shape that Amazon Q Developer posts to Slack or Teams.
// That takes only markup, so the text goes in a code block.
func (m Message) ForAmazonQ() ([]byte, error) {
	const longestDescription = 8000
	var body struct {
		Version string `json:"version"`
		Source  string `json:"source"`
		Content struct {
			TextType    string `json:"textType"`
			Title       string `json:"title"`
			Description string `json:"description"`
		} `json:"content"`
	}
	quoted := func(paragraphs []string) string {
		return "```\n" + strings.NewReplacer("`", "'", "@", "@\u200b").Replace(slackSafe(strings.Join(paragraphs, "\n\n"))) + "\n```"
	}
	shown := findingsShown
	for shown > 0 && len(quoted(m.paragraphs(shown))) > longestDescription {
		shown--
	}
	body.Version, body.Source = "1.0", "custom"
	body.Content.TextType = "client-markdown"
	body.Content.Title = slackSafe(m.Title())
	body.Content.Description = quoted(m.paragraphs(shown))
	return json.Marshal(body)
}
