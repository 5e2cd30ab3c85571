// A real Neovim with no screen, set up from the docs' own lines.
import { execFile, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { developerCache, root } from "../../scripts/paths";
import { need } from "./needs";

const CACHED = join(developerCache, "neovim", "bin", "nvim");
const NEOVIM = process.env.PILOTLIGHT_NEOVIM ?? (existsSync(CACHED) ? CACHED : "nvim");

export function needNeovim(context) {
  const { status } = spawnSync(NEOVIM, ["--clean", "--headless", "+if !has('nvim-0.12') | cquit | endif", "+quit"]);
  need(context, status === 0, "Neovim 0.12 or later is not installed (see docs/development.md)");
}

export class Neovim {
  static async start({ home, env, file }) {
    const blocks = readFileSync(join(root, "docs", "editors.md"), "utf8").matchAll(/```lua\n(.*?)```/gs);
    const lines = Array.from(blocks, ([, block]) => block).join("\n");
    mkdirSync(join(home, ".config", "nvim"), { recursive: true });
    writeFileSync(join(home, ".config", "nvim", "init.lua"), lines);

    const neovim = new Neovim();
    neovim.socket = join(home, "nvim.sock");
    const own = Object.fromEntries(Object.entries(env).filter(([name]) => !name.startsWith("XDG_")));
    neovim.options = { env: { ...own, HOME: home }, cwd: home };
    const args = ["--headless", "-n", "--listen", neovim.socket, file];
    neovim.process = spawn(NEOVIM, args, { ...neovim.options, stdio: "ignore" });
    neovim.ended = once(neovim.process, "exit");
    await expect.poll(() => existsSync(neovim.socket)).toBe(true);
    await expect.poll(() => neovim.evaluate("#vim.lsp.get_clients({ bufnr = 0 })")).toBe("1");
    return neovim;
  }

  async remote(...args) {
    const command = ["--clean", "--headless", "--server", this.socket, ...args];
    return (await promisify(execFile)(NEOVIM, command, this.options)).stdout;
  }

  type = (keys) => this.remote("--remote-send", keys);
  evaluate = (lua) => this.remote("--remote-expr", `luaeval(${JSON.stringify(lua)})`);
  line = () => this.evaluate("vim.api.nvim_get_current_line()");
  text = () => this.evaluate("vim.fn.join(vim.fn.getline(1, '$'), '|')");
  /** The new text that a next edit shows. */
  offered = () =>
    this.evaluate(
      "vim.iter(vim.api.nvim_buf_get_extmarks(0, vim.api.nvim_create_namespace('pilotlight'), 0, -1, { details = true })):map(function(mark) return vim.tbl_get(mark, 4, 'virt_text', 1, 1) end):join('')",
    );
  ghostText = () =>
    this.evaluate(
      "vim.tbl_get(vim.api.nvim_buf_get_extmarks(0, -1, 0, -1, { details = true }), 1, 4, 'virt_text', 1, 1) or ''",
    );

  async [Symbol.asyncDispose]() {
    this.process.kill("SIGKILL");
    await this.ended;
  }
}
