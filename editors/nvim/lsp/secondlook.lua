--- Makes `vim.lsp.enable('secondlook')` work. Needs Neovim 0.11 and `secondlook` on PATH.

--- @param client vim.lsp.Client
--- @param bufnr integer
--- @param line integer
--- @param byte integer
--- @return lsp.Position
local function position(client, bufnr, line, byte)
  local text = vim.api.nvim_buf_get_lines(bufnr, line, line + 1, false)[1] or ''
  return { line = line, character = vim.str_utfindex(text, client.offset_encoding, byte, false) }
end

--- Neovim shows a server only its own diagnostics, and "Fix this" is for everyone's.
--- @param client vim.lsp.Client
--- @param params lsp.CodeActionParams
--- @return lsp.Diagnostic[]
local function diagnostics_in_range(client, params)
  local bufnr = vim.uri_to_bufnr(params.textDocument.uri)
  local found = {}
  for _, it in ipairs(vim.diagnostic.get(bufnr)) do
    if it.lnum <= params.range['end'].line and params.range.start.line <= it.end_lnum then
      table.insert(found, {
        range = {
          start = position(client, bufnr, it.lnum, it.col),
          ['end'] = position(client, bufnr, it.end_lnum, it.end_col),
        },
        severity = it.severity,
        source = it.source,
        code = it.code and tostring(it.code),
        message = it.message,
      })
    end
  end
  return found
end

--- Neovim itself shows no progress, and a review can take a minute.
--- @type lsp.Handler
local function announce_progress(err, params, context)
  if params.value.kind == 'begin' and params.value.title ~= 'Reviewing on save' then
    vim.api.nvim_echo({ { 'secondlook: ' .. params.value.title .. '…' } }, false, {})
  end
  return vim.lsp.handlers['$/progress'](err, params, context)
end

--- Neovim puts the server's name before a message, and so does the server.
--- @type lsp.Handler
local function show_message(err, params, context)
  params.message = params.message:gsub('^secondlook: ', '')
  return vim.lsp.handlers['window/showMessage'](err, params, context)
end

--- @type vim.lsp.Config
return {
  cmd = { 'secondlook', 'lsp' },
  root_markers = { '.git' },
  workspace_required = true,
  -- Neovim's incremental changes misdescribe a buffer that is emptied and filled again.
  flags = { allow_incremental_sync = false },
  handlers = { ['$/progress'] = announce_progress, ['window/showMessage'] = show_message },

  --- @param client vim.lsp.Client
  on_init = function(client)
    local request = client.request
    function client:request(method, params, ...)
      if method == 'textDocument/codeAction' then
        local context = { diagnostics = diagnostics_in_range(self, params) }
        context = vim.tbl_extend('keep', context, params.context or {})
        params = vim.tbl_extend('force', params, { context = context })
      end
      return request(self, method, params, ...)
    end
  end,
}
