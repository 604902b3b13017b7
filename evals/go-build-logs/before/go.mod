module example.com/buildlogs

go 1.22
