--- What a user's configuration may call. See `:help secondlook`.
return { statusline = require('secondlook.status').statusline }
