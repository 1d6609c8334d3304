package scripted

import "net/http"

func (r *reply) chat() {
	head := object{"id": r.id("chatcmpl"), "object": "chat.completion.chunk", "created": 1, "model": r.request.Model}
	chunk := func(delta object, finish any) {
		r.data(with(head, object{"choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}}}))
	}
	chunk(object{"role": "assistant", "content": ""}, nil)
	for _, piece := range r.pieces() {
		chunk(object{"content": piece}, nil)
	}
	if !r.survives(r.data) {
		return
	}
	message := object{"role": "assistant", "content": r.Text}
	if r.callsTool() {
		name, arguments := r.toolCall("shell")
		message["tool_calls"] = []object{{"index": 0, "id": r.id("call"), "type": "function",
			"function": object{"name": name, "arguments": encode(arguments)}}}
		chunk(object{"tool_calls": message["tool_calls"]}, nil)
	}
	finish := r.finish("stop", "tool_calls", "length")
	usage := r.usage(object{"prompt_tokens": r.Input, "completion_tokens": r.Output, "total_tokens": r.Input + r.Output})
	chunk(object{}, finish)
	if usage != nil && r.request.StreamOptions.IncludeUsage {
		r.data(with(head, usage, object{"choices": []object{}}))
	}
	r.send("data: [DONE]")
	r.whole(http.StatusOK, with(head, usage, object{"object": "chat.completion",
		"choices": []object{{"index": 0, "message": message, "finish_reason": finish}}}))
}

func (r *reply) responses() {
	head := object{"id": r.id("resp"), "object": "response", "created_at": 1, "model": r.request.Model}
	r.event("response.created", object{"response": with(head, object{"status": "in_progress", "output": []object{}})})
	output := []object{}
	if r.Text != "" {
		item := object{"id": r.id("msg"), "type": "message", "role": "assistant", "content": []object{}}
		r.event("response.output_item.added", object{"output_index": 0, "item": item})
		for _, piece := range r.pieces() {
			r.event("response.output_text.delta", object{"item_id": item["id"], "output_index": 0, "content_index": 0, "delta": piece})
		}
		item["status"], item["content"] = "completed", []object{{"type": "output_text", "text": r.Text, "annotations": []object{}}}
		output = append(output, item)
	}
	if !r.survives(func(body object) {
		r.event("response.failed", object{"response": with(head, body, object{"status": "failed"})})
	}) {
		return
	}
	if r.callsTool() {
		name, arguments := r.toolCall("exec_command")
		output = append(output, object{"id": r.id("fc"), "type": "function_call", "call_id": r.id("call"),
			"name": name, "arguments": encode(arguments), "status": "completed"})
	}
	for i, item := range output {
		if item["type"] == "function_call" {
			r.event("response.output_item.added", object{"output_index": i, "item": with(item, object{"arguments": ""})})
		}
		r.event("response.output_item.done", object{"output_index": i, "item": item})
	}
	status := r.finish("completed", "completed", "incomplete")
	whole := with(head, object{"status": status, "output": output},
		r.usage(object{"input_tokens": r.Input, "output_tokens": r.Output, "total_tokens": r.Input + r.Output}))
	if status == "incomplete" {
		whole["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	r.event("response."+status, object{"response": whole})
	r.whole(http.StatusOK, whole)
}

func (r *reply) messages() {
	head := object{"id": r.id("msg"), "type": "message", "role": "assistant", "model": r.request.Model}
	// Half of the input is reported as cached, so that a reader who misses that field gets the wrong sum.
	input := object{"input_tokens": r.Input - r.Input/2, "cache_read_input_tokens": r.Input / 2, "cache_creation_input_tokens": 0}
	r.event("message_start", object{"message": with(head, object{"content": []object{}, "stop_reason": nil},
		r.usage(with(input, object{"output_tokens": 1})))})
	r.event("ping", nil)
	content := []object{}
	if r.Text != "" {
		r.event("content_block_start", object{"index": 0, "content_block": object{"type": "text", "text": ""}})
		for _, piece := range r.pieces() {
			r.event("content_block_delta", object{"index": 0, "delta": object{"type": "text_delta", "text": piece}})
		}
		r.event("content_block_stop", object{"index": 0})
		content = append(content, object{"type": "text", "text": r.Text})
	}
	if !r.survives(func(body object) { r.event("error", body) }) {
		return
	}
	if r.callsTool() {
		at := object{"index": len(content)}
		name, arguments := r.toolCall("Bash")
		use := object{"type": "tool_use", "id": r.id("toolu"), "name": name, "input": object{}}
		r.event("content_block_start", with(at, object{"content_block": use}))
		r.event("content_block_delta", with(at, object{"delta": object{"type": "input_json_delta", "partial_json": encode(arguments)}}))
		r.event("content_block_stop", at)
		content = append(content, with(use, object{"input": arguments}))
	}
	stop := object{"stop_reason": r.finish("end_turn", "tool_use", "max_tokens"), "stop_sequence": nil}
	output := object{"output_tokens": r.Output}
	r.event("message_delta", with(object{"delta": stop}, r.usage(output)))
	r.event("message_stop", nil)
	r.whole(http.StatusOK, with(head, stop, object{"content": content}, r.usage(with(input, output))))
}

func (r *reply) gemini() {
	head := object{"responseId": r.id("response"), "modelVersion": r.request.Model}
	candidate := func(parts []object, more object) object {
		return with(head, object{"candidates": []object{with(more, object{"index": 0, "content": object{"role": "model", "parts": parts}})}})
	}
	for _, piece := range r.pieces() {
		r.data(candidate([]object{{"text": piece}}, nil))
	}
	if !r.survives(r.data) {
		return
	}
	last := object{"text": ""}
	var parts []object
	if r.Text != "" {
		parts = append(parts, object{"text": r.Text})
	}
	if r.callsTool() {
		name, arguments := r.toolCall("run_shell_command")
		last = object{"functionCall": object{"name": name, "args": arguments}, "thoughtSignature": "c2NyaXB0ZWQ="}
		parts = append(parts, last)
	}
	finish := object{"finishReason": r.finish("STOP", "STOP", "MAX_TOKENS")}
	var usage object
	if !r.NoUsage {
		usage = object{"usageMetadata": object{"promptTokenCount": r.Input, "candidatesTokenCount": r.Output, "totalTokenCount": r.Input + r.Output}}
	}
	r.data(with(candidate([]object{last}, finish), usage))
	r.whole(http.StatusOK, with(candidate(parts, finish), usage))
}
