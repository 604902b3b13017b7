module example.com/shardrouter

go 1.22
