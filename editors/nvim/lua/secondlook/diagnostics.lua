--- Between Neovim's diagnostics and the server's.
local messages = require('secondlook.messages')

local M = {}

--- @param client vim.lsp.Client
--- @param bufnr integer
--- @param line integer
--- @param byte integer
--- @return lsp.Position
function M.position(client, bufnr, line, byte)
  local text = vim.api.nvim_buf_get_lines(bufnr, line, line + 1, false)[1] or ''
  return { line = line, character = vim.str_utfindex(text, client.offset_encoding, math.min(byte, #text), false) }
end

--- Those of every server and linter that touch these lines, counted from 0.
--- @param client vim.lsp.Client
--- @param bufnr integer
--- @param first integer
--- @param last integer
--- @return lsp.Diagnostic[]
function M.on_lines(client, bufnr, first, last)
  local found = {}
  for _, it in ipairs(vim.diagnostic.get(bufnr)) do
    if it.lnum <= last and first <= it.end_lnum then
      table.insert(found, {
        range = {
          start = M.position(client, bufnr, it.lnum, it.col),
          ['end'] = M.position(client, bufnr, it.end_lnum, it.end_col),
        },
        severity = it.severity,
        source = it.source,
        code = it.code and tostring(it.code),
        message = it.message,
        data = it.source == 'secondlook' and vim.tbl_get(it, 'user_data', 'lsp', 'data') or nil,
      })
    end
  end
  return found
end

--- Neovim shows a server only its own diagnostics, and "Fix this" is for everyone's.
--- @param client vim.lsp.Client
function M.share_with(client)
  local request = client.request
  --- @diagnostic disable-next-line: duplicate-set-field
  function client:request(method, params, ...)
    if method == 'textDocument/codeAction' and params then
      local bufnr, range = vim.uri_to_bufnr(params.textDocument.uri), params.range
      local context = { diagnostics = M.on_lines(self, bufnr, range.start.line, range['end'].line) }
      params = vim.tbl_extend('force', params, { context = vim.tbl_extend('keep', context, params.context or {}) })
    end
    return request(self, method, params, ...)
  end
end

--- @param diagnostic { message: string }
--- @return string
function M.title(diagnostic)
  return diagnostic.message:match('[^\n]*')
end

--- @param client vim.lsp.Client
function M.to_quickfix(client)
  local items =
    vim.diagnostic.toqflist(vim.diagnostic.get(nil, { namespace = vim.lsp.diagnostic.get_namespace(client.id) }))
  for _, item in ipairs(items) do
    item.text = M.title({ message = item.text })
  end
  local is_ours = vim.fn.getqflist({ title = 0 }).title == 'secondlook'
  if is_ours or #items > 0 then
    vim.fn.setqflist({}, is_ours and 'r' or ' ', { title = 'secondlook', items = items })
    vim.cmd('botright cwindow')
  end
  if #items == 0 then
    messages.say('there are no findings')
  end
end

return M
