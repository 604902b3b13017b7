module example.com/pickupnotices

go 1.22
