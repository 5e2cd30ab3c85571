// Crossing between JavaScript and C++.
#pragma once

#include <napi.h>

#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "failure.h"

namespace pilotlight {

using Args = const Napi::CallbackInfo &;

// Returns a function that gives `object` a method, from its name and body.
inline auto methodsOf(Napi::Object object) {
    return [object](const char * name, auto body) { object.Set(name, Napi::Function::New(object.Env(), body, name)); };
}

inline int32_t toInt(const Napi::Value & value) { return value.As<Napi::Number>().Int32Value(); }
inline size_t toSize(const Napi::Value & value) { return static_cast<size_t>(value.As<Napi::Number>().Int64Value()); }
inline float toFloat(const Napi::Value & value) { return value.As<Napi::Number>().FloatValue(); }
inline bool toBool(const Napi::Value & value) { return value.ToBoolean(); }
inline std::string toText(const Napi::Value & value) { return value.As<Napi::String>().Utf8Value(); }

// Bytes travel as strings with one byte to a character, since a token may hold part of a UTF-8 sequence.
inline std::string toBytes(const Napi::Value & value) {
    const std::u16string units = value.As<Napi::String>().Utf16Value();
    return {units.begin(), units.end()};
}

inline Napi::String fromBytes(Napi::Env env, const std::string & bytes) {
    napi_value result;
    NAPI_THROW_IF_FAILED(env, napi_create_string_latin1(env, bytes.data(), bytes.size(), &result), Napi::String());
    return {env, result};
}

template <typename Convert>
auto toVector(const Napi::Value & value, Convert convert) {
    const auto array = value.As<Napi::Array>();
    std::vector<std::invoke_result_t<Convert, Napi::Value>> items;
    for (uint32_t i = 0, length = array.Length(); i < length; i++) items.push_back(convert(array.Get(i)));
    return items;
}

template <typename T>
Napi::Value toJs(Napi::Env env, const T & value) {
    return Napi::Value::From(env, value);
}

inline Napi::Value toJs(Napi::Env env, std::monostate) { return env.Undefined(); }

template <typename T>
Napi::Value toJs(Napi::Env env, const std::vector<T> & items) {
    auto array = Napi::Array::New(env, items.size());
    for (uint32_t i = 0; i < items.size(); i++) array.Set(i, toJs(env, items[i]));
    return array;
}

// Runs `work` off the event loop, then settles a promise with its converted result or its exception.
template <typename Work, typename Convert>
class Job : public Napi::AsyncWorker {
public:
    Job(Napi::Env env, Work work, Convert convert)
        : AsyncWorker(env), deferred_(env), work_(std::move(work)), convert_(std::move(convert)) {}

    Napi::Promise promise() const { return deferred_.Promise(); }

private:
    void Execute() override {
        try {
            result_.emplace(work_());
        } catch (const Failure & failure) {
            code_ = failure.code;
            SetError(failure.what());
        } catch (const std::logic_error & error) {
            // The caller's mistake, which says nothing of the back end.
            SetError(std::string("native call refused: ") + error.what());
        } catch (const std::exception & error) {
            code_ = "device-failed";
            SetError(error.what());
        } catch (...) {
            code_ = "device-failed";
            SetError("native call failed");
        }
    }

    void OnOK() override { deferred_.Resolve(convert_(Env(), *result_)); }

    void OnError(const Napi::Error & error) override {
        if (!code_.empty()) error.Set("code", code_);
        deferred_.Reject(error.Value());
    }

    Napi::Promise::Deferred deferred_;
    Work work_;
    Convert convert_;
    std::optional<std::invoke_result_t<Work>> result_;
    std::string code_;
};

template <typename Work, typename Convert>
Napi::Promise runAsync(Napi::Env env, Work work, Convert convert) {
    auto * job = new Job(env, std::move(work), std::move(convert));  // Node-API deletes it once it has settled
    job->Queue();
    return job->promise();
}

template <typename Work>
Napi::Promise runAsync(Napi::Env env, Work work) {
    if constexpr (std::is_void_v<std::invoke_result_t<Work>>) {
        return runAsync(env, [work = std::move(work)] {
            work();
            return std::monostate{};
        });
    } else {
        return runAsync(env, std::move(work), [](Napi::Env env, const auto & result) { return toJs(env, result); });
    }
}

}  // namespace pilotlight
