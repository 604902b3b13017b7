module example.com/healthchecks

go 1.22
