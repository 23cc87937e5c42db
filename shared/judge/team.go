package judge

import "strings"

// TeamOf returns the value of the first of keys that the tags have, in any letter case. A blank value names no team.
func TeamOf(keys []string, tags map[string]string) string {
	for _, wanted := range keys {
		// AWS lets a thing have both Team and team. The choice must not change from run to run.
		var chosen, team string
		for key, value := range tags {
			if strings.EqualFold(key, strings.TrimSpace(wanted)) && strings.TrimSpace(value) != "" && key > chosen {
				chosen, team = key, strings.TrimSpace(value)
			}
		}
		if team != "" {
			return team
		}
	}
	return ""
}
