module example.com/configloader

go 1.22
