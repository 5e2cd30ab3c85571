// llama.cpp's chat templates, for JavaScript. service/engine/templates.ts declares the same shapes. It is an addon of its
// own so that an engine, which never needs it, does not load the `common` library each time that it wakes.
#include <memory>
#include <mutex>

#include "../js.h"
#include "../lifetime.h"
#include "chat.h"
#include "common/log.h"

namespace pilotlight {
namespace {

// Requests and results cross as JSON text, since llama.cpp reads and writes messages in that form anyway.
using Json = common_json;

// llama.cpp's parsers build some of their state on first use.
std::mutex turns;

template <typename Work, typename... Convert>
Napi::Promise inTurn(Napi::Env env, Work work, Convert... convert) {
    const auto locked = [work = std::move(work)] {
        const std::lock_guard lock(turns);
        return work();
    };
    return runAsync(env, locked, convert...);
}

common_chat_templates_inputs inputsOf(const Json & request) {
    common_chat_templates_inputs inputs;
    inputs.messages = common_chat_msgs_parse_oaicompat(request.at("messages"));
    inputs.tools = common_chat_tools_parse_oaicompat(request.at("tools"));
    inputs.tool_choice = common_chat_tool_choice_parse_oaicompat(request.at("toolChoice"));
    inputs.parallel_tool_calls = request.at("parallelCalls").get<bool>();
    if (request.contains("schema")) inputs.json_schema = request.at("schema").dump();
    inputs.enable_thinking = request.at("thinking").get<bool>();
    inputs.reasoning_format = COMMON_REASONING_FORMAT_DEEPSEEK;
    inputs.now = std::chrono::system_clock::time_point(std::chrono::milliseconds(request.at("nowMs").get<int64_t>()));
    inputs.chat_template_kwargs["enable_thinking"] = inputs.enable_thinking ? "true" : "false";
    if (request.at("continues").get<bool>()) {
        inputs.continue_final_message = COMMON_CHAT_CONTINUATION_CONTENT;
        inputs.add_generation_prompt = false;
    }
    return inputs;
}

Json describe(const common_chat_params & applied) {
    Json triggers = Json::array();
    for (const common_grammar_trigger & trigger : applied.grammar_triggers) {
        const char * kind = trigger.type == COMMON_GRAMMAR_TRIGGER_TYPE_PATTERN        ? "pattern"
                            : trigger.type == COMMON_GRAMMAR_TRIGGER_TYPE_PATTERN_FULL ? "whole"
                                                                                       : "word";
        triggers.push_back({{"kind", kind}, {"text", trigger.value}});
    }
    return {{"prompt", applied.prompt.str()},
            {"generationPrompt", applied.generation_prompt},
            {"grammar", applied.grammar},
            {"triggers", applied.grammar_lazy ? triggers : Json::array()},
            {"thinkingStart", applied.thinking_start_tag},
            {"thinkingEnds", applied.thinking_end_tags},
            {"stops", applied.additional_stops}};
}

std::string parse(const common_chat_params & applied, const std::string & output, bool isPartial) {
    const common_chat_msg message =
        common_chat_peg_parse(applied.parser, common_chat_input(output), isPartial, common_chat_parser_params(applied));
    Json calls = Json::array();
    for (const common_chat_tool_call & call : message.tool_calls) {
        calls.push_back({{"id", call.id}, {"name", call.name}, {"arguments", call.arguments}});
    }
    return Json{{"text", message.content}, {"thinking", message.reasoning_content}, {"calls", calls}}.dump_safe();
}

Napi::Value fromRendering(Napi::Env env, const std::shared_ptr<const common_chat_params> & applied) {
    auto object = Napi::Object::New(env);
    object["description"] = describe(*applied).dump_safe();
    methodsOf(object)("parse", [applied](Args args) {
        return inTurn(args.Env(), [applied, output = toText(args[0]), isPartial = toBool(args[1])] {
            return parse(*applied, output, isPartial);
        });
    });
    return object;
}

Napi::Value fromTemplate(Napi::Env env, const std::shared_ptr<const common_chat_templates> & compiled) {
    auto object = Napi::Object::New(env);
    object["capabilities"] = common_chat_templates_get_caps(compiled.get()).dump_safe();
    methodsOf(object)("render", [compiled](Args args) {
        const auto work = [compiled, request = toText(args[0])] {
            return std::make_shared<const common_chat_params>(
                common_chat_templates_apply(compiled.get(), inputsOf(Json::parse(request))));
        };
        return inTurn(args.Env(), work, fromRendering);
    });
    return object;
}

Napi::Object init(Napi::Env env, Napi::Object exports) {
    endWithParent();
    // Its warnings quote the model's output.
    common_log_set_verbosity_thold(-1);
    methodsOf(exports)("compile", [](Args args) {
        const auto work = [source = toText(args[0]), begin = toText(args[1]), end = toText(args[2])] {
            if (source.empty()) throw std::invalid_argument("the template is empty");
            return std::shared_ptr<const common_chat_templates>(common_chat_templates_init(nullptr, source, begin, end));
        };
        return inTurn(args.Env(), work, fromTemplate);
    });
    return exports;
}

}  // namespace

NODE_API_MODULE(templates, init)

}  // namespace pilotlight
