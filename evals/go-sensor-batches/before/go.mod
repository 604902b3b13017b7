module example.com/sensorbatches

go 1.22
