--- Finds the running server and sends it commands.
local messages = require('secondlook.messages')

local M = {}

local START_MILLISECONDS = 30000

--- @return boolean
function M.is_in_file()
  return vim.bo.buftype == '' and vim.api.nvim_buf_get_name(0) ~= ''
end

--- The repository of the current file, or else of the working directory. With no git, the working directory
--- if the file is in it, or else the file's folder.
--- @return string?
function M.root()
  local cwd, file = vim.fn.getcwd(), M.is_in_file() and vim.api.nvim_buf_get_name(0) or nil
  return vim.fs.root(file or cwd, '.git') or file and (vim.fs.relpath(cwd, file) and cwd or vim.fs.dirname(file))
end

--- @return string?
function M.program()
  local cmd = vim.lsp.config.secondlook.cmd
  return type(cmd) == 'table' and cmd[1] or nil
end

--- The current buffer's server, started if need be.
--- @return vim.lsp.Client
function M.client()
  local attached = vim.lsp.get_clients({ name = 'secondlook', bufnr = 0 })[1]
  if attached and not attached:is_stopped() then
    return attached
  end
  local root = M.root() or error('this is not in a git repository', 0)
  local program = M.program()
  if program and vim.fn.executable(program) == 0 then
    error(('`%s` is not installed; see :checkhealth secondlook'):format(program), 0)
  end
  local config = vim.tbl_extend('force', vim.deepcopy(vim.lsp.config.secondlook), { root_dir = root })
  local id = vim.lsp.start(config, { attach = M.is_in_file() }) or -1
  vim.wait(START_MILLISECONDS, function()
    local starting = vim.lsp.get_client_by_id(id)
    return not starting or starting.initialized or starting:is_stopped()
  end, 10)
  return vim.lsp.get_clients({ id = id })[1] or error('the server did not start; see :checkhealth secondlook', 0)
end

--- @param command lsp.Command
--- @param context { client_id: integer, bufnr: integer }
local function send(command, context)
  local client = assert(vim.lsp.get_client_by_id(context.client_id))
  client:request('workspace/executeCommand', { command = command.command, arguments = command.arguments }, function(err)
    if err then
      messages.say(err.message, vim.log.levels.ERROR)
    end
  end, context.bufnr)
end

--- @param client vim.lsp.Client
--- @param name string
--- @param argument? table
function M.execute(client, name, argument)
  name = 'secondlook.' .. name
  local command = { title = name, command = name, arguments = { argument } }
  local handler = client.commands[name] or send
  handler(command, { client_id = client.id, bufnr = vim.api.nvim_get_current_buf() })
end

--- Runs a command that has a result.
--- @param client vim.lsp.Client
--- @param name string
--- @param argument? table
--- @param on_result fun(result: any)
function M.look_up(client, name, argument, on_result)
  local command = { command = 'secondlook.' .. name, arguments = { argument } }
  client:request('workspace/executeCommand', command, function(err, result)
    if err then
      messages.say(err.message, vim.log.levels.ERROR)
    else
      on_result(result)
    end
  end)
end

--- Asks for a command's text at once, while the user expects it. The server's question would come later, as a panel.
--- @param field string
--- @param prompt string
--- @return fun(command: lsp.Command, context: table)
function M.prompting(field, prompt)
  return function(command, context)
    local argument = command.arguments[1] --[[@as table]]
    if argument[field] then
      return send(command, context)
    end
    vim.ui.input({ prompt = prompt }, function(text)
      if text then
        argument[field] = text
        send(command, context)
      end
    end)
  end
end

return M
