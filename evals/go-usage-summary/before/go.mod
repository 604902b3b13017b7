module example.com/usagesummary

go 1.22
