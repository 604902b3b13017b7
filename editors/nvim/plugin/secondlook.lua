if vim.g.loaded_secondlook then
  return
end
vim.g.loaded_secondlook = true

if vim.fn.has('nvim-0.11') == 0 then
  vim.notify('secondlook needs Neovim 0.11 or later', vim.log.levels.WARN)
  return
end

vim.api.nvim_create_user_command('Secondlook', function(call)
  require('secondlook.commands').run(call)
end, {
  desc = 'Review and fix code',
  nargs = '+',
  range = true,
  bang = true,
  complete = function(lead, line, cursor)
    return require('secondlook.commands').complete(lead, line:sub(1, cursor))
  end,
})

if vim.g.secondlook_autostart ~= false and vim.g.secondlook_autostart ~= 0 then
  vim.lsp.enable('secondlook')
end
