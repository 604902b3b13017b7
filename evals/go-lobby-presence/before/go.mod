module example.com/lobbypresence

go 1.22
