// Package config reads files of key = value lines.
package config

import (
	"errors"
	"os"
	"strings"
)

func parseLine(line string, values map[string]string) error {
	line = strings.TrimSpace(line)
	if line == "" || strings.HasPrefix(line, "#") {
		return nil
	}
	key, value, ok := strings.Cut(line, "=")
	if !ok {
		return errors.New("expected key = value")
	}
	values[strings.TrimSpace(key)] = strings.TrimSpace(value)
	return nil
}

func Load(path string) (map[string]string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for _, line := range strings.Split(string(data), "\n") {
		if err := parseLine(line, values); err != nil {
			return nil, err
		}
	}
	return values, nil
}
