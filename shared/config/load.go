package config

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"cloudjanitor/shared/textio"

	"go.yaml.in/yaml/v3"
)

const maxSize = 1 << 20

// Env looks up an environment variable, as os.LookupEnv does.
type Env func(name string) (string, bool)

// Get returns the variable's value, or "".
func (e Env) Get(name string) string {
	value, _ := e(name)
	return value
}

// Load reads the file, or JANITOR_CONFIG when file is empty, and lays a deployment's parameters over it.
// The caller adds its own defaults and flags, and then calls Check.
func Load(file string, env Env) (Config, error) {
	c, err := Default(), error(nil)
	switch given := env.Get("JANITOR_CONFIG"); {
	case file != "":
		c, err = readFile(file)
	case strings.HasPrefix(given, encodedPrefix):
		if c, err = parseEncoded(given); err != nil {
			err = fmt.Errorf("JANITOR_CONFIG: %w", err)
		}
	case isInline(given):
		if c, err = parseInline(given); err != nil {
			err = fmt.Errorf("JANITOR_CONFIG: %w", err)
		}
	case given != "":
		c, err = readFile(given)
	}
	if err != nil {
		return Config{}, err
	}
	if err := c.takeParameters(env); err != nil {
		return Config{}, err
	}
	return c, nil
}

// encodedPrefix marks a configuration in base64, which has no space or quote for a shell or a deployment tool to cut it at.
const encodedPrefix = "base64:"

func parseEncoded(given string) (Config, error) {
	data, err := base64.StdEncoding.DecodeString(strings.TrimSpace(strings.TrimPrefix(given, encodedPrefix)))
	switch {
	case err != nil:
		return Config{}, fmt.Errorf("what follows %s is not base64, or is cut short (%w)", encodedPrefix, err)
	case len(data) == 0:
		return Config{}, errors.New("nothing follows " + encodedPrefix + ", as when the file to encode was not found")
	case (len(data) == firstLineOfBase64 || len(data) == firstLineOfOpenSSL) && !bytes.ContainsAny(data[len(data)-1:], "\n}"):
		return Config{}, errors.New("it looks like the first line alone of wrapped base64: encode it on one line, " +
			"and end its text with a line break")
	}
	return Parse(bytes.NewReader(data))
}

// These are how many bytes each of two common programs encodes on a line.
const firstLineOfBase64, firstLineOfOpenSSL = 57, 48

// parseInline refuses text that ends at a key.
// That is what a shell leaves of "aws: {vpcs: [...]}", and it is valid, with no limit on the scope.
func parseInline(given string) (Config, error) {
	lines := strings.Split(strings.TrimSpace(given), "\n")
	last := strings.TrimRight(lines[len(lines)-1], " \r")
	// After other lines, an empty section is the documented way to put a cloud in scope.
	wholeCloud := len(lines) > 1 && (last == "aws:" || last == "azure:")
	if strings.HasSuffix(last, ":") && !strings.Contains(last, "#") && !wholeCloud {
		return Config{}, errors.New("it ends at a key, as when a shell has cut it at a space; quote it, or give " + encodedPrefix +
			"TEXT. For all of a cloud, write aws: {}")
	}
	return Parse(strings.NewReader(given))
}

func isInline(value string) bool {
	if _, err := os.Stat(value); err == nil {
		return false
	}
	value = strings.ReplaceAll(strings.TrimSpace(value), "\t", " ")
	return strings.HasPrefix(value, "{") || strings.HasSuffix(value, ":") || strings.Contains(value, "\n") || strings.Contains(value, ": ")
}

func readFile(path string) (Config, error) {
	file, err := os.Open(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok &&
		(!isReference(path) || strings.ContainsAny(strings.TrimPrefix(path, filepath.VolumeName(path)), ":=")) {
		return Config{}, fmt.Errorf("the configuration is neither a file (%w) nor YAML, which needs a space after each colon", failed.Err)
	} else if err != nil {
		return Config{}, fmt.Errorf("cannot read the configuration: %w", err)
	}
	defer file.Close()
	c, err := Parse(file)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	for i, cluster := range c.Clusters {
		if source := cluster.Kubeconfig; source != "" && !filepath.IsAbs(source) && !strings.Contains(source, ":") && source[0] != '~' {
			c.Clusters[i].Kubeconfig = filepath.Join(filepath.Dir(path), source)
		}
	}
	return c, nil
}

// Parse reads YAML or JSON on top of the defaults, and checks every value.
func Parse(r io.Reader) (Config, error) {
	data, err := textio.ReadAll(r, maxSize)
	if err != nil {
		return Config{}, err
	}
	if plain := textio.StripComments(data); bytes.HasPrefix(bytes.TrimSpace(plain), []byte("{")) {
		// JSON may be indented with tabs and may escape a slash. The YAML parser takes neither.
		data = []byte(strings.NewReplacer("\t", " ", `\\`, `\\`, `\/`, "/").Replace(string(plain)))
	}
	c := Default()
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for seen := false; ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			if err := c.checkValues(); err != nil {
				return Config{}, err
			}
			return c, nil
		case err != nil:
			// The parser repeats the name of an anchor, which is any text after a star.
			said := regexp.MustCompile(`anchor '.*' `).ReplaceAllString(strings.TrimPrefix(err.Error(), "yaml: "), "anchor ")
			return Config{}, fmt.Errorf("not YAML or JSON: %s%s", said, likelyCause(string(data)))
		case isNull(document.Content[0]):
			continue
		case seen:
			return Config{}, fmt.Errorf("line %d: a second document; the configuration is one", document.Line)
		}
		seen = true
		if err := assign(document.Content[0], reflect.ValueOf(&c).Elem(), ""); err != nil {
			return Config{}, err
		}
	}
}

// likelyCause names what pasting leaves behind. It is hard to see in an editor, and the parser does not say which character it met.
func likelyCause(content string) string {
	switch {
	case strings.Contains(content, "```"):
		return "; remove the lines with ```"
	case strings.Contains(content, "\n\t"):
		return "; indent with spaces, not tabs"
	case strings.Contains(content, "\u00a0"):
		return "; replace its no-break spaces with plain ones"
	}
	return ""
}
