-- Neovim's plugin managers look only at a repository's root, and the plugin is in editors/nvim.

local repository = vim.fn.fnamemodify(debug.getinfo(1, 'S').source:sub(2), ':p:h:h')
vim.opt.runtimepath:append(repository .. '/editors/nvim')
dofile(repository .. '/editors/nvim/plugin/secondlook.lua')
