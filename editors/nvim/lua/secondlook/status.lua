--- What each server is doing and has spent.
local messages = require('secondlook.messages')
local panel = require('secondlook.panel')

local M = {}

--- @class secondlook.StatusParams
--- @field state 'idle'|'reviewing'|'fixing'|'working'
--- @field tokens integer
--- @field costUsd? number
--- @field model? string
--- @field review? { files: integer, summary: string }

local ACTIVITY_CELLS = 30

local statuses = {} --- @type table<integer, secondlook.StatusParams>
local activities = {} --- @type table<integer, string>

local function redraw()
  vim.api.nvim_exec_autocmds('User', { pattern = 'SecondlookStatus', modeline = false })
  vim.cmd('redrawstatus!')
end

--- @param params secondlook.StatusParams
--- @param context lsp.HandlerContext
function M.on_status(_, params, context)
  statuses[context.client_id] = params
  redraw()
end

--- @type lsp.Handler
function M.on_progress(err, params, context)
  -- This gives each report its job's title, and feeds the plugins that show progress.
  vim.lsp.handlers['$/progress'](err, params, context)
  local value = params.value
  activities[context.client_id] = value.kind == 'report' and value.message or nil
  if value.kind == 'end' then
    messages.activity(nil)
  elseif value.title ~= 'Reviewing on save' then
    messages.activity(value.title .. (value.message and ': ' .. value.message or '…'))
  end
  redraw()
end

--- @param client_id integer
function M.forget(client_id)
  statuses[client_id], activities[client_id] = nil, nil
  redraw()
end

--- The model, and what the last review covered.
--- @param client_id integer
--- @return string
function M.describe(client_id)
  local status = statuses[client_id] or {}
  local model = type(status.model) == 'string' and 'The model is ' .. status.model .. '.' or 'No model is set up.'
  return model .. ' ' .. (type(status.review) == 'table' and status.review.summary or 'No review has run yet.')
end

--- See |secondlook.statusline()|.
--- @return string
function M.statusline()
  local bufnr = vim.api.nvim_win_get_buf(vim.g.statusline_winid or 0)
  local client = vim.lsp.get_clients({ name = 'secondlook', bufnr = bufnr })[1]
  if not client then
    return ''
  end
  local status, activity = statuses[client.id] or { state = 'idle', tokens = 0 }, activities[client.id]
  local parts = { 'secondlook' }
  if vim.tbl_get(panel.current() or {}, 'client_id') == client.id then
    table.insert(parts, 'waiting')
  elseif status.state ~= 'idle' then
    table.insert(parts, status.state .. (activity and ' (' .. messages.clip(activity, ACTIVITY_CELLS) .. ')' or ''))
  end
  local counts = vim.diagnostic.count(nil, { namespace = vim.lsp.diagnostic.get_namespace(client.id) })
  for severity, letter in ipairs({ 'E', 'W', 'I' }) do
    parts[#parts + 1] = counts[severity] and letter .. counts[severity]
  end
  if status.tokens > 0 then
    local is_priced = type(status.costUsd) == 'number'
    table.insert(parts, is_priced and ('$%.2f'):format(status.costUsd) or ('%.1fk tokens'):format(status.tokens / 1000))
  end
  if type(status.model) == 'string' then
    table.insert(parts, status.model)
  end
  return (table.concat(parts, ' '):gsub('%%', '%%%%'))
end

return M
