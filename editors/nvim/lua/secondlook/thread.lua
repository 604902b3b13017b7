--- A finding or an answer, with the questions about it, in a Markdown buffer.
local messages = require('secondlook.messages')
local server = require('secondlook.server')
local window = require('secondlook.window')

local M = {}

--- @class secondlook.Thread
--- @field id string
--- @field title string
--- @field location? lsp.Location
--- @field comments { author: string, label: string, markdown: string }[]
--- @field isFinding boolean
--- @field canAsk boolean
--- @field refutation? string

local shown = { buf = -1, client_id = -1, subject = {} }

--- @param thread secondlook.Thread
--- @return string[] lines, integer last The line at which the last question starts, or else the last comment.
local function render(thread)
  local lines, last = { '# ' .. thread.title }, 1
  local is_answer = false
  for _, comment in ipairs(thread.comments) do
    vim.list_extend(lines, { '', '## ' .. comment.author .. (comment.label == '' and '' or ': ' .. comment.label) })
    last = is_answer and last or #lines
    is_answer = comment.author == 'You'
    vim.list_extend(lines, vim.split(comment.markdown, '\n'))
  end
  return lines, last
end

--- The finding or answer whose buffer the cursor is in.
--- @return vim.lsp.Client?, { id: string, uri?: string }
function M.under_cursor()
  return vim.api.nvim_get_current_buf() == shown.buf and vim.lsp.get_client_by_id(shown.client_id) or nil, shown.subject
end

--- @param thread secondlook.Thread
--- @param client vim.lsp.Client
--- @param buf integer
--- @return string hint
local function map_keys(thread, client, buf)
  local hints = {}
  local function map(key, verb, name, prompt, field, default)
    table.insert(hints, key .. ' ' .. verb)
    vim.keymap.set('n', key, function()
      local function send(text)
        if text then
          server.execute(client, name, vim.tbl_extend('error', shown.subject, field and { [field] = text } or {}))
        end
      end
      if prompt then
        vim.ui.input({ prompt = prompt, default = default }, send)
      else
        send('')
      end
    end, { buffer = buf, nowait = true, desc = verb })
  end
  if thread.canAsk then
    map('a', 'asks', 'explain', 'Question: ', 'question')
  end
  if thread.isFinding then
    local refutation = type(thread.refutation) == 'string' and thread.refutation or nil
    map('f', 'fixes', 'fix')
    local verb = refutation and 'dismisses it as wrong' or 'dismisses'
    map('d', verb, 'dismiss', 'Why dismiss it (optional): ', 'reason', refutation)
  end
  table.insert(hints, 'q closes')
  return table.concat(hints, ', ')
end

--- Shows a thread in place of the last one. The cursor stays where it is.
--- @param client vim.lsp.Client
--- @param thread secondlook.Thread
--- @param from_top? boolean Whether to show its start, and not its news.
--- @return integer win
function M.show(client, thread, from_top)
  local lines, last = render(thread)
  last = from_top and 1 or last
  local was_inside = vim.api.nvim_get_current_buf() == shown.buf
  local win, buf = window.split('thread', table.concat(lines, '\n'), 'markdown')
  local uri = type(thread.location) == 'table' and thread.location.uri or nil
  shown = { buf = buf, client_id = client.id, subject = { id = thread.id, uri = uri } }
  -- Without the parser, the syntax file hides the markup.
  pcall(vim.treesitter.start, buf)
  vim.wo[win][0].conceallevel = 2
  vim.wo[win][0].concealcursor = 'n'
  vim.wo[win][0].winbar = map_keys(thread, client, buf)
  window.fit(win, math.floor(vim.o.lines * 0.5))
  vim.api.nvim_win_call(win, function()
    local fits = vim.api.nvim_win_text_height(win, {}).all <= vim.fn.winheight(win)
    vim.fn.winrestview({ lnum = last, topline = fits and 1 or last })
  end)
  if was_inside then
    vim.api.nvim_set_current_win(win)
  end
  return win
end

--- @param thread secondlook.Thread
--- @param context lsp.HandlerContext
function M.on_thread(_, thread, context)
  window.when_possible(function()
    local client = vim.lsp.get_client_by_id(context.client_id)
    if client and not pcall(M.show, client, thread) then
      messages.say(thread.comments[#thread.comments].markdown)
    end
  end)
end

return M
