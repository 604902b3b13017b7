--- Windows for the server's text. None takes the focus, since the user may be typing.
local M = {}

--- Neovim can neither open nor close a window while the command-line window is open.
--- @param action fun()
function M.when_possible(action)
  if vim.fn.getcmdwintype() == '' then
    return action()
  end
  vim.api.nvim_create_autocmd('CmdwinLeave', {
    once = true,
    callback = vim.schedule_wrap(function()
      M.when_possible(action)
    end),
  })
end

--- @param text string
--- @param config vim.api.keyset.win_config
--- @return integer win, integer buf
function M.open(text, config)
  local buf = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buf, 0, -1, false, vim.split(text:gsub('\n$', ''), '\n'))
  vim.bo[buf].modeline = false
  vim.bo[buf].modifiable = false
  vim.bo[buf].bufhidden = 'wipe'
  local opened, win = pcall(vim.api.nvim_open_win, buf, false, config)
  if not opened then
    vim.api.nvim_buf_delete(buf, {})
    error(win, 0)
  end
  local options = {
    wrap = true,
    linebreak = true,
    smoothscroll = true,
    conceallevel = 0,
    foldenable = false,
    number = false,
    relativenumber = false,
    list = false,
    spell = false,
    diff = false,
    scrollbind = false,
    cursorbind = false,
    signcolumn = 'no',
    foldcolumn = '0',
    colorcolumn = '',
    statuscolumn = '',
  }
  for name, value in pairs(options) do
    vim.wo[win][0][name] = value
  end
  return win, buf
end

--- Makes a window as tall as its text, within a limit.
--- @param win integer
--- @param most integer
function M.fit(win, most)
  local winbar = vim.wo[win].winbar == '' and 0 or 1
  vim.api.nvim_win_set_height(win, math.min(vim.api.nvim_win_text_height(win, {}).all, math.max(most, 3)) + winbar)
end

--- Opens a split at the bottom, in place of an earlier one with this name.
--- @param name string
--- @param text string
--- @param filetype? string
--- @return integer win, integer buf
function M.split(name, text, filetype)
  name = 'secondlook://' .. name
  M.close(vim.fn.bufnr('^' .. name .. '$'))
  local win, buf = M.open(text, { split = 'below', win = -1, height = 2 })
  vim.api.nvim_buf_set_name(buf, name)
  vim.bo[buf].filetype = filetype or ''
  vim.wo[win][0].winfixheight = true
  vim.keymap.set('n', 'q', function()
    vim.cmd.wincmd('p')
    M.close(buf)
  end, { buffer = buf, nowait = true, desc = 'Close' })
  M.fit(win, math.floor(vim.o.lines * 0.4))
  return win, buf
end

--- @param buf integer
function M.close(buf)
  if vim.api.nvim_buf_is_valid(buf) then
    vim.api.nvim_buf_delete(buf, { force = true })
  end
end

return M
