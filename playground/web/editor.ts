// One YAML editor, which can mark and reveal a line.

import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, setDiagnostics } from "@codemirror/lint";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

export interface Mark {
  line: number;
  severity: Diagnostic["severity"];
  text: string;
}

export class Editor {
  private readonly view: EditorView;

  constructor(
    private readonly parent: HTMLElement,
    label: string,
    onChange: () => void,
  ) {
    const listener = EditorView.updateListener.of((update) => update.docChanged && onChange());
    // Tab is left unbound, so that it moves on to the next control.
    const editing = [lineNumbers(), history(), keymap.of([...defaultKeymap, ...historyKeymap])];
    const name = EditorView.contentAttributes.of({ "aria-label": label });
    this.view = new EditorView({
      parent,
      extensions: [editing, yaml(), syntaxHighlighting(classHighlighter), name, listener],
    });
  }

  get text(): string {
    return this.view.state.doc.toString();
  }

  set text(insert: string) {
    this.view.dispatch({ changes: { from: 0, to: this.view.state.doc.length, insert } });
  }

  set isUsed(isUsed: boolean) {
    this.parent.classList.toggle("unused", !isUsed);
  }

  /** Replaces the earlier marks. */
  showMarks(marks: Mark[]): void {
    const diagnostics = marks.map(({ line, severity, text }) => ({ ...this.getRange(line), severity, message: text }));
    this.view.dispatch(setDiagnostics(this.view.state, diagnostics));
  }

  /** Selects the line, and scrolls the editor and the page to it. */
  revealLine(line: number): void {
    const { from, to } = this.getRange(line);
    this.parent.scrollIntoView({ block: "nearest" });
    this.view.dispatch({
      selection: { anchor: from, head: to },
      effects: EditorView.scrollIntoView(from, { y: "center" }),
    });
    this.view.focus();
  }

  /** The range of a line, without its indentation. */
  private getRange(lineNumber: number): { from: number; to: number } {
    const line = this.view.state.doc.line(Math.min(lineNumber, this.view.state.doc.lines));
    return { from: line.from + line.text.search(/\S|$/), to: line.to };
  }
}
