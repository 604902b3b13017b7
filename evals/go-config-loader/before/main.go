package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"

	"example.com/configloader/config"
)

func settings(path string) (map[string]string, error) {
	merged := map[string]string{"workers": "4", "spool": "spool"}
	values, err := config.Load(path)
	if os.IsNotExist(err) {
		return merged, nil
	}
	if err != nil {
		return nil, err
	}
	maps.Copy(merged, values)
	return merged, nil
}

func main() {
	path := flag.String("config", "spooler.conf", "optional settings file")
	flag.Parse()
	values, err := settings(*path)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("spooling to %s with %s workers\n", values["spool"], values["workers"])
}
