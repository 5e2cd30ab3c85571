import type { JSX } from "preact";

interface Props {
  icon: string;
  label: string;
  onClick: () => void;
  disabled?: boolean;
  pressed?: boolean;
}

export function IconButton({ icon, label, onClick, disabled, pressed }: Props): JSX.Element {
  return (
    <button
      class={`icon codicon codicon-${icon}`}
      title={label}
      aria-label={label}
      aria-pressed={pressed}
      disabled={disabled}
      onClick={onClick}
    />
  );
}
