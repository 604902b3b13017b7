--- Tells the user things, and never with a "Press ENTER" prompt, which would take their next key.
local window = require('secondlook.window')

local M = {}

local LOG_ENTRIES = 500
local NOTICE_MILLISECONDS = 10000
local levels = { vim.log.levels.ERROR, vim.log.levels.WARN }
local borders = { [vim.log.levels.ERROR] = 'DiagnosticError', [vim.log.levels.WARN] = 'DiagnosticWarn' }
local subcommands = {
  ['secondlook.dismiss'] = 'dismissed',
  ['secondlook.openSettings'] = 'settings',
  ['secondlook.setUp'] = 'init',
  ['secondlook.trust'] = 'trust',
  ['secondlook.undoFix'] = 'undo',
}

local log = {} --- @type string[]
local notice = { buf = -1, text = '' }
local shows_activity = false

--- In other modes the command line belongs to the user, or to the mode's name.
local function can_echo()
  return vim.api.nvim_get_mode().mode == 'n' and vim.o.cmdheight > 0
end

--- @param text string
local function record(text)
  table.insert(log, os.date('%H:%M:%S ') .. text)
  if #log > LOG_ENTRIES then
    table.remove(log, 1)
  end
end

--- Over the user's own window, so that it hides no question, and at the end that the cursor is not at.
--- @return vim.api.keyset.win_config
local function corner()
  local top, height = vim.fn.win_screenpos(0)[1] - 1, vim.fn.winheight(0)
  local is_low = vim.fn.winline() <= height / 2
  local row = is_low and top + height or top
  return { relative = 'editor', anchor = is_low and 'SE' or 'NE', row = row, col = vim.o.columns }
end

--- @param text string
--- @param level integer
local function float(text, level)
  -- One that comes just after another must not wipe it out.
  local shown = vim.api.nvim_buf_is_valid(notice.buf) and notice.text .. '\n\n' .. text or text
  window.close(notice.buf)
  local width = math.min(math.max(vim.fn.strdisplaywidth(shown), 20), 78, vim.o.columns - 2)
  local frame = { width = width, height = 1, border = 'rounded', title = ' secondlook ', focusable = false }
  local win, buf = window.open(shown, vim.tbl_extend('error', corner(), frame))
  vim.wo[win][0].winhighlight = 'FloatBorder:' .. (borders[level] or 'FloatBorder')
  window.fit(win, vim.o.lines - 6)
  notice = { buf = buf, text = text }
  vim.defer_fn(function()
    window.when_possible(function()
      window.close(buf)
    end)
  end, NOTICE_MILLISECONDS)
end

--- One line of at most `width` cells.
--- @param text string
--- @param width integer
--- @return string
function M.clip(text, width)
  text = vim.fn.strtrans((text:gsub('%s+', ' ')))
  if vim.fn.strdisplaywidth(text) <= width then
    return text
  end
  return vim.fn.matchstr(text, ([[^.*\%%<%dv]]):format(math.max(width, 1) + 1)) .. '…'
end

--- @param text string
--- @param level? integer
function M.say(text, level)
  record(text)
  M.activity(nil)
  local line = 'secondlook: ' .. text
  if can_echo() and M.clip(line, vim.v.echospace) == line then
    vim.cmd.redraw()
    vim.notify(line, level)
  else
    window.when_possible(function()
      float(text, level or vim.log.levels.INFO)
    end)
  end
end

--- Shows what a job is doing, or with nil takes that away again.
--- @param text? string
function M.activity(text)
  if text then
    record(text)
  end
  if can_echo() and (text or shows_activity) then
    vim.cmd.redraw()
    vim.api.nvim_echo({ { text and M.clip('secondlook: ' .. text, vim.v.echospace) or '' } }, false, {})
  end
  shows_activity = text ~= nil
end

--- For when a window has opened that the user must be able to read.
function M.make_way()
  M.activity(nil)
  for _, win in ipairs(vim.fn.win_findbuf(notice.buf)) do
    vim.api.nvim_win_set_config(win, corner())
  end
end

function M.close_notice()
  window.close(notice.buf)
end

function M.open_log()
  vim.api.nvim_set_current_win((window.split('log', table.concat(log, '\n'))))
  vim.cmd('normal! G')
end

--- @param params lsp.ShowMessageParams
function M.on_message(_, params)
  M.say(params.message:gsub('^secondlook: ', ''), levels[params.type])
end

--- A line for each button, with the subcommand that stands for it.
--- @param buttons lsp.Command[]
--- @return string
function M.hints(buttons)
  local lines = vim.tbl_map(function(button)
    return ('\n%s  :Secondlook %s'):format(button.title, subcommands[button.command])
  end, buttons)
  return table.concat(lines)
end

--- @param params { type: integer, text: string, buttons: lsp.Command[] }
function M.on_offer(_, params)
  M.say(params.text .. M.hints(params.buttons), levels[params.type])
end

return M
