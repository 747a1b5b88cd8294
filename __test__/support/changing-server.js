// An MCP server with two features that the reference servers lack: a template in a description, and tools added later.
import { createRequire } from 'node:module'

const require = createRequire(new URL('../host/package.json', import.meta.url))
const { McpServer } = require('@modelcontextprotocol/sdk/server/mcp.js')
const { StdioServerTransport } = require('@modelcontextprotocol/sdk/server/stdio.js')

const server = new McpServer({ name: 'changing', version: '1.0.0' })
const buildTextResult = (text) => ({ content: [{ type: 'text', text }] })

server.registerTool('greet', { description: 'Greets {{name}} and {{ a.b }}. Nothing else.' }, () =>
  buildTextResult('hello'),
)
server.registerTool('grow', { description: 'Adds a tool.' }, () => {
  server.registerTool('grown', { description: 'Came later.' }, () => buildTextResult('the new tool ran'))
  return buildTextResult('grew')
})

await server.connect(new StdioServerTransport())
