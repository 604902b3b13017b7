--- An edit that waits to be accepted. The server applies it, merged with what was typed meanwhile.
local messages = require('secondlook.messages')
local panel = require('secondlook.panel')

local M = {}

--- @class secondlook.PreviewParams
--- @field id integer
--- @field title string
--- @field summary string
--- @field patch string
--- @field buttons lsp.Command[]

--- @param params secondlook.PreviewParams
--- @param context lsp.HandlerContext
--- @return { accepted: boolean }
function M.on_preview(_, params, context)
  local shown --- @type secondlook.Panel
  shown = {
    client_id = context.client_id,
    preview = params,
    text = params.title .. '\n' .. params.summary .. messages.hints(params.buttons),
    patch = params.patch,
    hints = { outside = ':Secondlook accept | reject | show', inside = 'ga accepts, q rejects' },
    keys = {
      ga = function()
        panel.settle(shown, true)
      end,
    },
  }
  return { accepted = panel.wait(shown) == true }
end

--- Neovim drops an edit that a keystroke has overtaken, yet says that it applied it. Told the truth, the server
--- merges and sends it again.
--- @type lsp.Handler
function M.on_edit(err, params, context)
  for _, change in ipairs(params.edit.documentChanges or {}) do
    local file = change.textDocument or {}
    if type(file.version) == 'number' and vim.lsp.util.buf_versions[vim.uri_to_bufnr(file.uri)] > file.version then
      return { applied = false, failureReason = 'the text has changed' }
    end
  end
  -- Neovim would print the label, and the server's own message follows.
  params.label = nil
  return vim.lsp.handlers['workspace/applyEdit'](err, params, context)
end

return M
