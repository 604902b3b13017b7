// The messages that the server adds to LSP, as docs/editors.md describes them.
import { type Command, type Location, type MessageType, NotificationType, RequestType, type StaticFeature } from 'vscode-languageclient/node';

export interface Status {
  state: 'idle' | 'reviewing' | 'fixing' | 'working';
  tokens: number;
  costUsd: number | null;
  model?: string | null;
  review?: { files: number; summary: string } | null;
  hasGit?: boolean | null;
  canUndo?: boolean;
}

export interface Thread {
  id: string;
  title: string;
  location: Location | null;
  comments: { author: string; label: string; markdown: string }[];
  canAsk: boolean;
  hasSuggestion: boolean;
  canProve: boolean;
  refutation: string | null;
  reveal: boolean;
}

export interface Message {
  type: MessageType;
  text: string;
  buttons: Command[];
}

export interface Notebook {
  uri: string;
  cells: { uri: string; version: number; language: string; text: string }[] | null;
  saved: boolean;
}

/** An entry in the result of `secondlook.listDismissed`. */
export interface Dismissal {
  id: string;
  uri: string;
  path: string;
  title: string;
  reason: string;
  private: boolean;
}

export interface Preview {
  id: number;
  title: string;
  summary: string;
  files: { path: string; before: string | null; after: string | null }[];
  buttons: Command[];
}

export interface Question {
  id: number;
  question: string;
  options: string[];
  several: boolean;
  freeText: boolean;
}

export interface ModelInfo {
  vendor: string;
  id: string;
  family: string;
  maxInputTokens: number;
}

export interface ModelMessage {
  role: 'user' | 'assistant';
  text: string;
  calls?: { id: string; name: string; arguments: object }[];
  results?: { id: string; text: string }[];
}

export interface ModelRequest {
  id: number;
  vendor: string;
  model: string;
  messages: ModelMessage[];
  tools: { name: string; description: string; inputSchema: object }[];
  mayAskConsent: boolean;
}

export interface ModelReply {
  text?: string;
  calls?: ModelMessage['calls'];
  usage?: object;
  error?: { code: string; message: string };
}

/** An entry in the result of `secondlook.findModels`. */
export interface FoundModel {
  label: string;
  model: { provider: string; name: string | null };
  needsName: boolean;
}

export const status = new NotificationType<Status>('secondlook/status');
export const thread = new NotificationType<Thread>('secondlook/thread');
export const message = new NotificationType<Message>('secondlook/message');
export const notebook = new NotificationType<Notebook>('secondlook/notebook');
export const openNotebook = new RequestType<{ uri: string }, null, void>('secondlook/openNotebook');
export const preview = new RequestType<Preview, { accepted: boolean }, void>('secondlook/preview');
export const withdraw = new NotificationType<{ id: number }>('secondlook/withdraw');
export const ask = new RequestType<Question, { answers: string[] }, void>('secondlook/ask');
export const listModels = new RequestType<object, ModelInfo[], void>('secondlook/listModels');
export const askModel = new RequestType<ModelRequest, ModelReply, void>('secondlook/askModel');

export const feature: StaticFeature = {
  fillClientCapabilities(capabilities) {
    capabilities.experimental = {
      secondlook: { preview: true, ask: true, models: true, status: true, briefHover: true, threads: true, buttons: true, notebooks: true },
    };
  },
  initialize() {},
  getState: () => ({ kind: 'static' }),
  clear() {},
};
