// Package config reads files of key = value lines.
package config

import (
	"bufio"
	"errors"
	"fmt"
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
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("open config: %w", err)
	}
	defer file.Close()

	values := map[string]string{}
	scanner := bufio.NewScanner(file)
	for number := 1; scanner.Scan(); number++ {
		if err := parseLine(scanner.Text(), values); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, number, err)
		}
	}
	return values, nil
}
