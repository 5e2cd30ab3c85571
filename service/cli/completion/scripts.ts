// What each shell loads. A script knows no command or flag: it hands the line to `pilotlight complete-line`, which
// prints "files" or "words", and then each candidate with its description after a tab.
// The line travels in a variable, so that neither a shell nor a .cmd wrapper evaluates what has been typed.

const BASH = `_pilotlight() {
  local kind word
  COMPREPLY=()
  {
    read -r kind
    while IFS= read -r word; do COMPREPLY+=("$word"); done
  } <<<"$(PILOTLIGHT_LINE=\${COMP_LINE:0:COMP_POINT} PILOTLIGHT_WORD=$2 pilotlight complete-line bash 2>/dev/null)"
  [[ \${COMPREPLY[0]-} ]] || COMPREPLY=()
  # macOS's bash has no compopt, and offers files wherever there is nothing else.
  [[ $kind == files ]] || compopt +o default 2>/dev/null
  return 0
}
complete -o default -F _pilotlight pilotlight`;

const ZSH = `#compdef pilotlight
_pilotlight() {
  local line="\${(j: :)words[1,CURRENT-1]} $QIPREFIX$PREFIX"
  local -a answer candidates
  answer=("\${(@f)$(PILOTLIGHT_LINE=$line pilotlight complete-line zsh 2>/dev/null)}")
  if [[ $answer[1] == files ]]; then
    compset -P '--[^=]#='
    _files
  else
    for line in $answer[2,-1]; do
      candidates+=("\${\${\${line%%$'\\t'*}//\\\\/\\\\\\\\}//:/\\\\:}:\${line#*$'\\t'}")
    done
    _describe pilotlight candidates
  fi
}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then
  _pilotlight
else
  (( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
  compdef _pilotlight pilotlight
fi`;

const FISH = `function __pilotlight_has_words
    set -lx PILOTLIGHT_LINE (commandline --current-process --cut-at-cursor | string collect)
    set -l answer (pilotlight complete-line fish 2>/dev/null)
    set -g __pilotlight_words $answer[2..-1]
    test "$answer[1]" != files
end
complete --command pilotlight --erase
complete --command pilotlight --condition __pilotlight_has_words --no-files --arguments '$__pilotlight_words'`;

const POWERSHELL = `Register-ArgumentCompleter -Native -CommandName pilotlight, pilotlight.cmd -ScriptBlock {
  param($word, $command, $cursor)
  $length = $cursor - $command.Extent.StartOffset
  $env:PILOTLIGHT_LINE = $command.Extent.Text.PadRight($length).Substring(0, $length)
  $encoding = [Console]::OutputEncoding
  try {
    [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)
    $kind, $candidates = pilotlight complete-line powershell 2>$null
  } finally {
    [Console]::OutputEncoding = $encoding
    $env:PILOTLIGHT_LINE = $null
  }
  # With no candidates PowerShell offers files, and only an error would stop it.
  foreach ($candidate in $candidates) {
    $value, $description = $candidate.Split("\`t")
    $text = $value
    if ($value -match '[^\\w./:=-]') {
      $text = "'" + [Management.Automation.Language.CodeGeneration]::EscapeSingleQuotedStringContent($value) + "'"
    }
    [Management.Automation.CompletionResult]::new($text, $value, 'ParameterValue', "$description ")
  }
}`;

export const SCRIPTS = { bash: BASH, zsh: ZSH, fish: FISH, powershell: POWERSHELL };
export type Shell = keyof typeof SCRIPTS;
