/**
 * The body of the `pilotlight` script on Linux and macOS. `run` is the shell text that starts cli.js.
 *
 * `yield` must be the shell's work. As it starts, Node forgets which signals were ignored, hides descriptors from its
 * children and decodes arguments, and it cannot become another program.
 */
export function shellScriptFor(run: { variables?: string; command: string }): string {
  const prefix = run.variables ? `${run.variables} ` : "";
  return `case "\${1-} \${2-}" in
"yield --" | "yield "[!-]*)
  shift
  [ "$1" != -- ] || shift
  # Takes a lease for this process, and prints the line by which it becomes the command. A signal that this shell
  # ignores, as under nohup, still ends Node, which is then asked again. NODE_OPTIONS is the job's.
  until eval "$(NODE_OPTIONS= ${prefix}${run.command} yield --for-shell $$ -- "$@" </dev/null ||
    echo "case $? in 129 | 130 | 131) false ;; *) exit $? ;; esac")"; do :; done
  exit 1
  ;;
esac
${prefix}exec ${run.command} "$@"
`;
}
